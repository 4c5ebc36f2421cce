import CommandSupport
import OpenPGP
import Platform

extension Failure {
    /// As `sop` tells it, which has no store and other options to point to.
    init(stateless error: any Error) {
        self.init(error)
        if (error as? SystemError)?.isExistingFile == true { hint = "Remove it, or name another file." }
        switch error as? OpenPGPError {
        case .notText?: (status, hint) = (.expectedText, "Leave --as out, to take the bytes as they are.")
        case .unexpected(.secretKey, wanted: .publicKey)?: hint = "extract-cert makes a certificate of it."
        case .unexpected?: hint = "Check the order of the arguments, and what is on standard input."
        case .overLimit(.decompressedSize)?: hint = "'cypher decrypt' and 'cypher verify' take --max-decompressed."
        case .noSecretKey?: hint = "Name a file that holds that secret key."
        case .passwordNeeded?: hint = "Name a file that holds the password, with --with-password."
        case .cannotSign?: (status, hint) = (.cannotSign, "Use another key, or renew this one with update-key.")
        case .cannotEncrypt?: hint = "Ask its owner for a current certificate."
        default: break
        }
    }
}
