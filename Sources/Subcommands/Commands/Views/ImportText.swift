import CommandSupport
import Keyring
import Messaging
import OpenPGP
import Platform
import Primitives
import Terminal

extension ImportReport {
    /// On standard error.
    func tell() {
        if entries.count <= Console.mostListed {
            try? Console.error.lines(Table(entries.map { $0.cells(Console.error.style) }).lines())
        } else {
            let counts: [String] = [Entry.Change.new, .updated, .unchanged].map { change in
                "\(entries.count { $0.change == change }) \(change)"
            }
            Console.error.note("Imported \(entries.count) keys: \(counts.joined(separator: ", ")).")
        }
        skipped.warn()
        for entry in entries { entry.warn() }
    }

    var json: JSON {
        [
            "imported": .array(
                entries.map {
                    [
                        "fingerprint": .string($0.key.fingerprint.description), "change": .string($0.change.rawValue),
                        "hasSecret": .bool($0.key.hasSecrets),
                    ]
                }),
            "skipped": skipped.json,
        ]
    }
}

extension ImportReport.Entry {
    fileprivate func cells(_ style: Style) -> [DisplayText] {
        let problem: KeyProblem? = key.certificate.problem(at: .now)
        return [
            "\(change.rawValue) \(addedSecrets ? "secret key" : key.isOwn ? "key" : "certificate")",
            "\(key.fingerprint)",
            DisplayText(key.name) + (problem.map { " " + style.yellow("(\($0))") } ?? ""),
        ]
    }

    func warn() {
        key.certificate.warnOfUncheckedRevocations()
        for (address, holder) in disputes {
            Console.warning(
                "another key already has the address \(address)\(holder.map { ", and stays its recipient: \($0)" } ?? ""). "
                    + "To change that, compare fingerprints and run 'cypher contact verify \(address) \(key.fingerprint)'."
            )
        }
        for certification in certifications where change != .unchanged {
            Console.note("\(certification.userID.text) is certified by \(certification.certifier.name)")
        }
        if forgeries > 0 {
            Console.warning("left out certifications on \(key.fingerprint) that do not verify (\(forgeries))")
        }
        if omittedSignatures > 0 {
            Console.note("left out \(omittedSignatures) signatures by others on \(key.fingerprint), past the limit")
        }
    }
}

extension [KeyFile.Skipped] {
    func warn() {
        for item in self { Console.warning("skipped \(item.name ?? "part of the input"): \(item.error)") }
    }

    var json: JSON { .array(map { ["name": JSON($0.name), "problem": .string("\($0.error)")] }) }
}
