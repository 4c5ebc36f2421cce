import Glibc
import Platform
import Sealing

// Answers the `TPMMessage` requests of one cypher command, until its input ends.

ThisProcess.harden()
guard !File.standardInput.isTerminal, CommandLine.arguments.count == 1 else {
    try? File.standardError.write(Array("cypher runs this program itself. See 'cypher store enclave --help'.\n".utf8))
    ThisProcess.exit(EXIT_FAILURE)
}
// Ended in the middle of a request, it would leave objects loaded. It ends anyway once cypher has.
for number in [SIGHUP, SIGINT, SIGQUIT] { signal(number, SIG_IGN) }
// At its higher levels, the library's log shows authorizations.
setenv("TSS2_LOG", "all+none", 1)

do {
    let service: Service = Service(tcti: ThisProcess.variable("CYPHER_TPM_TCTI") ?? "device:/dev/tpmrm0")
    while let request = try TPMMessage(from: .standardInput) {
        try service.answer(request).write(to: .standardOutput)
    }
} catch {
    ThisProcess.exit(EXIT_FAILURE)
}
ThisProcess.exit(EXIT_SUCCESS)
