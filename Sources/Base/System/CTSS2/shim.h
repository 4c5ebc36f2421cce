#include <tss2/tss2_esys.h>
#include <tss2/tss2_mu.h>
#include <tss2/tss2_rc.h>
#include <tss2/tss2_tctildr.h>

// Swift does not import macros that compute.

static const TSS2_RC cypher_RC_AUTH_FAIL = TPM2_RC_AUTH_FAIL;
static const TSS2_RC cypher_RC_BAD_AUTH = TPM2_RC_BAD_AUTH;
static const TSS2_RC cypher_RC_LOCKOUT = TPM2_RC_LOCKOUT;
static const TSS2_RC cypher_RC_OBJECT_MEMORY = TPM2_RC_OBJECT_MEMORY;
static const TSS2_RC cypher_RC_SESSION_MEMORY = TPM2_RC_SESSION_MEMORY;
static const TSS2_RC cypher_RC_LAYER_MASK = TSS2_RC_LAYER_MASK;
static const TSS2_RC cypher_RC_TCTI_LAYER = TSS2_TCTI_RC_LAYER;
static const TPM2_HANDLE cypher_PERSISTENT_FIRST = TPM2_PERSISTENT_FIRST;
