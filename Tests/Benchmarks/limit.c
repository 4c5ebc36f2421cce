// limit STEP: takes 512 MiB through the one step of a workload that cannot be shared among cores, and does nothing else.

#include <fcntl.h>
#include <gcrypt.h>
#include <string.h>
#include <unistd.h>

static char block[256 << 10];

int main(int count, char **words) {
    if (count != 2 || !gcry_check_version(NULL)) return 1;
    gcry_cipher_hd_t cipher = NULL;
    gcry_md_hd_t hash = NULL;
    int file = -1;
    if (strcmp(words[1], "write") == 0) {
        file = open("out", O_WRONLY | O_CREAT, 0600);
    } else if (strcmp(words[1], "CFB") == 0) {
        if (gcry_cipher_open(&cipher, GCRY_CIPHER_AES256, GCRY_CIPHER_MODE_CFB, 0)) return 1;
        if (gcry_cipher_setkey(cipher, block, 32)) return 1;
    } else if (gcry_md_open(&hash, gcry_md_map_name(words[1]), 0)) {
        return 1;
    }
    for (size_t done = 0; done < 512 << 20; done += sizeof block) {
        if (hash) {
            gcry_md_write(hash, block, sizeof block);
        } else if (cipher) {
            if (gcry_cipher_encrypt(cipher, block, sizeof block, NULL, 0)) return 1;
        } else if (write(file, block, sizeof block) != sizeof block) {
            return 1;
        }
    }
    return 0;
}
