import Platform
import Primitives
import Sealing
import Transparency

extension Keyring {
    /// In the order of their URLs.
    package func logPins() throws -> [LogPin] { try read { try $0.rows(LogPin.self) } ?? [] }

    /// The oldest first. They outlast the pins.
    package func logConflicts() throws -> [LogConflict] {
        try (read { try $0.rows(LogConflict.self) } ?? []).sorted { $0.time < $1.time }
    }

    /// Trusts the log at `url` from now on, once it has shown a checkpoint that meets `policy` and proved its VRF key
    /// to be entry 0. It replaces any pin of that URL or origin, whose last checkpoint it must continue.
    package func pinLog(at url: LogURL, policy: LogPolicy, http: any HTTPClient) throws
        -> (pin: LogPin, replaced: [LogPin])
    {
        let pins: [LogPin] = try logPins()
        let server: LogServer = LogServer(url: url, http: http)
        let checkpoint: Checkpoint = try server.checkpoint()
        try policy.check(checkpoint)
        let vrfKey: VRF.PublicKey = try VRF.PublicKey(leaf: server.tree(of: checkpoint).entry(0))
        let pin: LogPin = LogPin(url: url, policy: policy, vrfKey: vrfKey, checkpoint: checkpoint)
        let replaced: [LogPin] = pins.filter(pin.overlaps)
        for former in replaced {
            guard former.origin == pin.origin else { throw PinError.otherLog(url, origin: former.origin) }
            try requireContinuity(from: former, to: pin, mayBeOlder: false, http: http)
        }
        try write { transaction in
            guard try transaction.rows(LogPin.self).filter(pin.overlaps).map(\.encoded) == replaced.map(\.encoded)
            else {
                throw PinError.changedMeanwhile(url)
            }
            for former in replaced { try transaction.remove(in: LogPin.domain, key: former.rowKey) }
            try transaction.put(pin)
        }
        return (pin, replaced)
    }

    /// Forgets the log's last checkpoint and the key sets that it has shown. Stored keys and evidence stay.
    package func unpinLog(at url: LogURL) throws -> LogPin {
        guard let pin = try logPins().first(where: { $0.url == url }) else { throw PinError.notPinned(url) }
        try write { transaction in
            try transaction.remove(in: LogPin.domain, key: pin.rowKey)
            for key in try transaction.keys(in: FirstUse.domain) where key.starts(with: pin.vrfKey.bytes) {
                try transaction.remove(in: FirstUse.domain, key: key)
            }
        }
        return pin
    }

    /// Returns once the two checkpoints are proved to be of one tree. Otherwise it stores both, and throws.
    /// `mayBeOlder` is for two answers that were on their way at the same time.
    func requireContinuity(from seen: LogPin, to new: LogPin, mayBeOlder: Bool, http: any HTTPClient) throws {
        let isOlder: Bool = new.checkpoint.head.size < seen.checkpoint.head.size
        let (smaller, larger): (Checkpoint, Checkpoint) =
            isOlder ? (new.checkpoint, seen.checkpoint) : (seen.checkpoint, new.checkpoint)
        var kind: LogConflict.Kind = .rollback
        var proof: [MerkleHash] = []
        if !isOlder || mayBeOlder {
            do {
                let (past, path) = try LogServer(url: new.url, http: http).tree(of: larger).past(
                    size: smaller.head.size)
                if past == smaller.head { return }
                (kind, proof) = (.fork, [past.root] + path)
            } catch is ProofError {
                kind = .unproven
            }
        }
        let conflict: LogConflict = LogConflict(
            kind: kind, url: new.url.description, time: .now, earlier: seen.checkpoint, later: new.checkpoint,
            keys: [seen, new].map(\.policy.key.description), proof: proof)
        try write { try $0.putUnlessPresent(conflict) }
        throw PinError.conflict(conflict)
    }
}
