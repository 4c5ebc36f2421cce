import CommandSupport
import Keyring
import OpenPGP
import Terminal

/// Carries over those of GnuPG's options that cypher has too, and names the others. A choice that the store already has
/// stays.
struct GnuPGSettings {
    let gnupg: GnuPGHome
    let keyring: Keyring

    private static let carried: [String] = ["default-key", "encrypt-to"]

    /// What does the job of an option here. Those that decide where cypher connects, or how long it stays unlocked, are
    /// the user's to choose again.
    private static let equivalents: [String: String] = [
        "keyserver": "cypher config set keyserver URL",
        "default-cache-ttl": "cypher config set remember 10m",
        "enable-ssh-support": "cypher ssh-agent",
        "pinentry-program": "CYPHER_PINENTRY=PROGRAM",
    ]

    func carryOver() throws {
        for file in ["gpg.conf", "gpg-agent.conf", "dirmngr.conf"] {
            let options: [OptionLine]
            do {
                options = try gnupg.options(in: file)
            } catch {
                Console.warning("the settings in \(file) were left behind: \(Failure(error).cause)")
                continue
            }
            func values(of name: String) -> [String] { options.filter { $0.name == name }.map(\.text) }
            try carryDefaultKey(values(of: "default-key"))
            let isTurnedOff: Bool = options.contains { $0.name == "no-encrypt-to" }
            try carryEncryptTo(values(of: "encrypt-to"), isTurnedOff: isTurnedOff)
            report(leftBehind: options.map(\.name).filter { !Self.carried.contains($0) }.unique, in: file)
        }
    }

    /// gpg takes the last one whose secret it has.
    private func carryDefaultKey(_ names: [String]) throws {
        for name in names.reversed() {
            guard let key = try ownKey(name) else {
                Console.warning("default-key \(name) was left behind, as its secret is not in the store")
                continue
            }
            return try carry("default-key \(name)", as: .defaultKey, key.fingerprint.description)
        }
    }

    private func carryEncryptTo(_ names: [String], isTurnedOff: Bool) throws {
        for name in names.unique {
            guard !isTurnedOff, let key = try ownKey(name) else {
                let reason: String = isTurnedOff ? "no-encrypt-to turns it off" : "it is not a key of your own"
                Console.warning("encrypt-to \(name) was left behind, as \(reason). Name it with -r where you want it.")
                continue
            }
            let isDefault: Bool = try keyring.defaultKey().fingerprint == key.fingerprint
            try carry("encrypt-to \(name)", as: .encryptToSelf, isDefault ? "on" : key.fingerprint.description)
        }
    }

    private func carry(_ option: String, as setting: Setting, _ value: String) throws {
        if let present = try keyring.setting(setting), present != value {
            return Console.warning("\(option) was left behind, as \(setting.rawValue) is already \(present)")
        }
        try keyring.set(setting, to: value)
        Console.error.note("Set \(setting.rawValue) to \(value).")
    }

    private func report(leftBehind names: [String], in file: String) {
        guard !names.isEmpty else { return }
        Console.note("left behind from \(file): \(names.joined(separator: ", "))")
        Console.nextSteps(names.compactMap { name in Self.equivalents[name].map { ("For \(name):", "\($0)") } })
    }

    /// gpg itself looks the name up, since it matches more loosely than cypher does.
    private func ownKey(_ name: String) throws -> StoredKey? {
        let own: [StoredKey] = try keyring.ownKeys()
        return gnupg.keys(named: name).lazy.compactMap { found in own.first { $0.fingerprint == found } }.first
    }
}
