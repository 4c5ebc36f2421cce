import Keyring
import Platform
import Sealing
import Transparency

extension Keyring {
    /// In the order of their URLs.
    package func logPins() throws -> [LogPin] { try read { try $0.rows(LogPin.self) } ?? [] }

    /// Trusts the log at `url` from now on, once it has shown a checkpoint that meets `policy` and proved its VRF key
    /// to be entry 0. It replaces any pin of that URL or origin, whose last checkpoint it must continue.
    package func pinLog(at url: LogURL, policy: LogPolicy, http: any HTTPClient) throws
        -> (pin: LogPin, replaced: [LogPin])
    {
        let pins: [LogPin] = try logPins()
        let server = LogServer(url: url, http: http)
        let checkpoint: Checkpoint = try server.checkpoint()
        try policy.check(checkpoint)
        let vrfKey = try VRF.PublicKey(leaf: server.tree(of: checkpoint).entry(0))
        let pin = LogPin(url: url, policy: policy, vrfKey: vrfKey, checkpoint: checkpoint)
        let replaced: [LogPin] = pins.filter(pin.overlaps)
        for former in replaced {
            guard former.origin == pin.origin else {
                throw former.url == url
                    ? PinError.otherLog(url, origin: former.origin) : .copiedVRFKey(of: former.origin)
            }
            try requireContinuity(from: former, to: pin, mayBeOlder: false, at: server)
        }
        try write { transaction in
            let current: [LogPin] = try transaction.rows(LogPin.self).filter(pin.overlaps)
            guard current.map(\.encoded) == replaced.map(\.encoded) else { throw PinError.changedMeanwhile(url) }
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
}
