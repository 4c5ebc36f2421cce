import CommandSupport
import Discovery
import Keyring
import OpenPGP
import Platform
import Primitives
import Terminal

extension Command<Context> {
    static let publish: Self = Command(
        name: "publish",
        summary: "Send a certificate to a keyserver, a Web Key Directory or a pinned log",
        details: """
            It shows what will become public, and asks. With no place named, it uses your configured keyserver. No secret \
            is ever sent.

            A keyserver that confirms addresses sends each of yours a mail. A log takes renewals and revocations of a key \
            that it lists, and only its operator adds a key.
            """,
        examples: [
            Example("Let others find your key", "cypher publish ann@example.org --keyserver https://keys.openpgp.org"),
            Example("Serve it from your own domain", "cypher publish ann@example.org --wkd site"),
            Example("Tell your organisation's log of a renewal", "cypher publish ann@example.org --log"),
        ],
        operands: [.keys],
        options: [.keyserver, .wkd, .log],
        section: Section.finding,
        needsNetwork: true
    ) { arguments, context in
        let keyring = try context.keyring()
        let site: Path? = try arguments.value(.wkd, expected: "a folder") { $0.isEmpty ? nil : Path($0) }
        var keyserver: KeyserverURL? = try arguments.keyserver()
        let keys: [StoredKey] = try arguments.values(.keys).map(keyring.keyToExport).unique(by: \.fingerprint)
        if keyserver == nil, site == nil, !arguments.has(.log) {
            keyserver = try keyring.configuredKeyserver()
            guard keyserver != nil else {
                throw Failure(
                    .missingArgument, "no place to publish is named",
                    hint: "Pass --keyserver URL, such as https://keys.openpgp.org, or --wkd DIR, or --log.")
            }
        }
        for key in keys where !key.isOwn { Console.warning("the key of \(key.name) is not yours") }

        // A revocation should get as far as it can, so one place that fails keeps it from no other.
        let publisher = Publisher(keys: keys, context: context)
        var plans: [Publisher.Plan] = try keyserver.map(publisher.plans) ?? []
        if let site { plans += publisher.plans(forSite: site) }
        if arguments.has(.log) { plans += try publisher.plansForLogs() }
        // Files in a folder are not public until the user serves them, so a script need not confirm those.
        if plans.contains(where: { (try? $0.get()) != nil }), keyserver != nil || arguments.has(.log) || Prompt() != nil
        {
            try context.confirm("publish this", warning: "What has been published cannot be taken back.")
        }
        try forEachDespiteErrors(plans) { try $0.get()() }
    }
}

/// Shows what each place would get, and returns the steps that send it.
private struct Publisher {
    typealias Step = () throws -> Void
    typealias Plan = Result<Step, any Error>

    let keys: [StoredKey]
    let context: Context

    func plans(for url: KeyserverURL) throws -> [Plan] {
        let upload = KeyserverUpload(to: url, http: try context.http())
        Console.error.note("For the keyserver \(url.host):")
        return try keys.map { key in
            let certificate: Certificate = try context.keyring().wholeCertificate(of: key)
            let packets: [Packet] = certificate.packetsToPublish()
            certificate.printContents(packets)
            let isInUse: Bool = key.isOwn && certificate.revocation == nil
            let addresses: [String] = isInUse ? certificate.validAddresses(at: .now) : []
            return .success {
                let statuses: [String: KeyserverUpload.Status]? = try upload.send(
                    packets, checksum: certificate.needsChecksum, confirming: addresses)
                Console.error.note("Sent \(key.fingerprint) to \(url.host).")
                for address in statuses == nil ? [] : addresses {
                    switch statuses?[address] {
                    case .published?: break
                    case .pending?: Console.note("open the link in its mail to \(address), so that others find the key")
                    default: Console.warning("it does not serve the key under \(address)")
                    }
                }
            }
        }
    }

    func plans(forSite site: Path) -> [Plan] {
        let pages: [DirectoryPage]
        do {
            pages = try DirectoryPage.all(for: keys.map(\.certificate), under: site, at: .now)
        } catch {
            return [.failure(error)]
        }
        return pages.map { page in
            Console.error.note("For \(page.address) in the Web Key Directory:")
            for certificate in page.certificates { certificate.printContents(certificate.essentialPackets) }
            if page.certificates.count(where: { $0.revocation == nil }) > 1 {
                Console.warning(
                    "others may take any of these keys. To drop a former one, revoke it or delete the file.")
            }
            return .success {
                try page.write(at: .now)
                Console.error.note("Wrote \(page.file).")
            }
        }
    }

    func plansForLogs() throws -> [Plan] {
        let logs: [PinnedLog] = try context.keyring().pinnedLogs(http: context.http())
        guard !logs.isEmpty else { throw Failure.noPinnedLog }
        return keys.flatMap { LogUpdate.all(for: $0.certificate, in: logs) }.map { $0.map { $0.plan() } }
    }
}

extension LogUpdate {
    fileprivate func plan() -> Publisher.Step {
        Console.error.note("For \(log.name):")
        certificate.printContents(certificate.essentialPackets)
        for userID in unlistedUserIDs {
            Console.warning("the user ID \(userID.text) is left out, since only the log's operator can add one")
        }
        let valid: [String] = certificate.validAddresses(at: .now)
        for address in unlistedUserIDs.compactMap(\.address).unique where !valid.contains(address) {
            Console.warning("until the operator has added your certificate, the log has no valid key for \(address)")
        }
        return {
            try send()
            Console.error.note(
                "The log \(log.origin) has proved that it has taken \(certificate.fingerprint) as shown.")
        }
    }
}

extension Certificate {
    /// Lists what `packets`, which are of this certificate, tell about its owner.
    fileprivate func printContents(_ packets: [Packet]) {
        let summary = KeySummary(StoredKey(self), at: .now)
        let foreign: Set<[UInt8]> = Set(components.flatMap(\.foreignPackets).map(\.identity))
        let photos: Int = packets.count { $0.type == .userAttribute }
        let byOthers: Int = packets.count { foreign.contains($0.identity) }
        var facts: [String] = [summary.primary.status.rawValue, summary.subkeys.count.counting("subkey")]
        if photos > 0 { facts.append(photos.counting("photo")) }
        if byOthers > 0 { facts.append("\(byOthers.counting("signature")) by others") }
        let names: [DisplayText] = userIDs.map { userID in
            "    \(userID.text)\(summary.revokedUserIDs.contains(userID.text) ? " (revoked)" : "")"
        }
        try? Console.error.lines(["  \(fingerprint)  \(facts.joined(separator: ", "))"] + names)
    }
}

extension Operand {
    fileprivate static let keys: Operand = .oneOrMore("KEY", kind: .key, help: Operand.key.help)
}

extension Option {
    fileprivate static let wkd: Option = .value(
        "wkd", "DIR", kind: .folder, help: "Write a Web Key Directory into DIR, the root of a web site")
    fileprivate static let log: Option = .flag("log", help: "Send it to the pinned logs that list the key")
}
