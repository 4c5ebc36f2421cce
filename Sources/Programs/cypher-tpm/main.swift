import Glibc
import Platform
import Primitives
import Sealing

// This program answers the `TPMMessage` requests of one cypher command, until its input ends.

func fail(_ error: any Error) -> Never {
    try? File.standardError.write(Array("error: cypher-tpm: \(error)\n".utf8))
    ThisProcess.exit(EXIT_FAILURE)
}

ThisProcess.harden()
UnrecoverableError.handle { fail($0) }
guard !File.standardInput.isTerminal, ThisProcess.arguments.count == 1 else {
    try? File.standardError.write(Array("cypher runs this program itself. See 'cypher store enclave --help'.\n".utf8))
    ThisProcess.exit(EXIT_FAILURE)
}
// A signal to cypher's process group reaches this program too. If it ended in the middle of a request, it would leave
// objects loaded in the TPM. It ends anyway once cypher has.
for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2] { signal(number, SIG_IGN) }
// At its higher levels, the library's log shows authorizations.
setenv("TSS2_LOG", "all+none", 1)

do {
    let handler = RequestHandler(tcti: try ThisProcess.variable("CYPHER_TPM_TCTI") ?? "device:/dev/tpmrm0")
    while let request = try TPMMessage(from: .standardInput) {
        // Running out of memory in the middle of a request would leave objects loaded too.
        do { try Headroom.checkMemory(4 << 20) } catch { fail(error) }
        try handler.answer(request).write(to: .standardOutput)
    }
} catch {
    ThisProcess.exit(EXIT_FAILURE)
}
ThisProcess.exit(EXIT_SUCCESS)
