import CTSS2

/// A response code other than success (TPM 2.0 Library, part 2, 6.6), and the step that got it.
struct Status: Error, CustomStringConvertible {
    enum Step: String {
        case connect
        case primary = "make its storage key"
        case session = "start a session"
        case create = "make a key"
        case load = "load a key"
        case agree = "do ECDH"
        case reauthorize = "change a key's authorization"
        case encode = "encode a key"
    }

    let step: Step
    let code: TSS2_RC

    var isUnreachable: Bool { step == .connect || code & cypher_RC_LAYER_MASK == cypher_RC_TCTI_LAYER }
    var isLockout: Bool { code == cypher_RC_LOCKOUT }
    var isFull: Bool { code == cypher_RC_OBJECT_MEMORY || code == cypher_RC_SESSION_MEMORY }

    /// Bits 8 to 11 say which session is meant.
    var isWrongAuthorization: Bool { [cypher_RC_AUTH_FAIL, cypher_RC_BAD_AUTH].contains(code & ~0xF00) }

    var description: String {
        "it would not \(step.rawValue) (\(Tss2_RC_Decode(code).map { String(cString: $0) } ?? "\(code)"))"
    }
}

func check(_ step: Status.Step, _ code: TSS2_RC) throws(Status) {
    guard code == 0 else { throw Status(step: step, code: code) }
}
