// Merging can take a certificate past the limits that reading applies. Whatever is kept must be readable again, so
// the same measures are taken of the result.

extension Packet {
    /// The packet's share of `Limit.certificateSize`. A tiny packet takes far more memory than its bytes.
    var footprint: Int { max(body.count, 256) }
}

extension Certificate {
    /// Throws if what the owner has signed is more than a reader accepts.
    package func checkLimits() throws(OpenPGPError) {
        let own: [Component] = components.filter { !$0.isUnknownSubkey }
        try Limit.certificateComponents.check(own.count)
        try Limit.certificateSize.check(ownSize)
        try Limit.selfSignatures.check(own.reduce(0) { $0 + $1.selfSignatures.count })
        let hashedSize: Int = own.reduce(0) { total, component in
            let subjectSize: Int = component.signedBytes(under: primaryKey).count
            return component.selfSignatures.reduce(total) { $0 + subjectSize + $1.hashedFields.count }
        }
        try Limit.selfSignatureWork.check(hashedSize)
    }

    /// The certificate without those packets of others for which the limits have no room. The latest go first. What
    /// anyone can add thus never crowds out what the owner signs.
    package var withinLimits: Certificate {
        var roomForComponents: Int = Limit.certificateComponents.maximum - components.count { !$0.isUnknownSubkey }
        var room: Int = Limit.certificateSize.maximum / 2 - ownSize
        let foreignSize: Int = components.flatMap(\.foreignPackets).reduce(0) { $0 + $1.footprint }
        guard foreignSize >= room || components.contains(where: \.isUnknownSubkey) else { return self }
        func admits(_ packet: Packet) -> Bool {
            guard packet.footprint < room else { return false }
            room -= packet.footprint
            return true
        }
        return with(
            components.compactMap { component in
                if component.isUnknownSubkey {
                    guard roomForComponents > 0, admits(component.packet) else { return nil }
                    roomForComponents -= 1
                }
                var kept: Component = component
                kept.foreignPackets = component.foreignPackets.admitted(by: admits)
                return kept
            })
    }

    private var ownSize: Int {
        components.filter { !$0.isUnknownSubkey }.reduce(0) { size, component in
            component.selfSignatures.reduce(size + component.packet.footprint) { $0 + $1.footprint }
        }
    }
}

extension [Packet] {
    /// Returns the packets of others that `admits` takes, in their order. Revocations are offered first, and a
    /// certification never stays if its issuer's revocation has to go.
    func admitted(by admits: (Packet) -> Bool) -> [Packet] {
        let revocations: [Signature?] = map(\.revocation)
        let refused: Set<Int> = Set(indices.filter { revocations[$0] != nil && !admits(self[$0]) })
        let refusedIssuers: Set<KeyID?> = Set(refused.map { revocations[$0]?.issuer?.keyID })
        func isKept(_ index: Int) -> Bool {
            if revocations[index] != nil { return !refused.contains(index) }
            let packet: Packet = self[index]
            let mayBeRevoked: Bool =
                !refused.isEmpty && refusedIssuers.contains((try? Signature(packet.body))?.issuer?.keyID)
            return !mayBeRevoked && admits(packet)
        }
        return indices.filter(isKept).map { self[$0] }
    }
}
