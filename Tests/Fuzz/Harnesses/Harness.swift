/// One parser under test. `make fuzz` and the mutation test run every row of `all`.
package struct Harness: Sendable, CustomStringConvertible {
    package let name: String
    /// Takes any bytes. It returns if they were read or rightly refused, and throws only for a fault in the code.
    package let run: @Sendable ([UInt8]) throws -> Void
    /// The inputs to start from, given the contents of sample files of any kind.
    package let seeds: @Sendable ([[UInt8]]) throws -> [[UInt8]]

    package static let all: [Harness] = [
        Harness(name: "armor", run: checkArmor, seeds: armorSeeds),
        Harness(name: "packets", run: checkPackets, seeds: packetSeeds),
        Harness(name: "certificates", run: checkCertificates, seeds: certificateSeeds),
        Harness(name: "messages", run: checkMessage, seeds: messageSeeds),
        Harness(name: "inflating", run: checkInflating, seeds: inflatingSeeds),
        Harness(name: "post-quantum", run: checkPostQuantum, seeds: postQuantumSeeds),
        Harness(name: "key-files", run: checkKeyFile, seeds: keyFileSeeds),
        Harness(name: "incoming", run: checkIncoming, seeds: incomingSeeds),
        Harness(name: "mail", run: checkMail, seeds: mailSeeds),
        Harness(name: "links", run: checkLink, seeds: linkSeeds),
        Harness(name: "backups", run: checkBackup, seeds: backupSeeds),
        Harness(name: "relay", run: checkRelayMessage, seeds: relayMessageSeeds),
        Harness(name: "upgrade", run: checkUpgrade, seeds: upgradeSeeds),
        Harness(name: "socks", run: checkSOCKS, seeds: socksSeeds),
        Harness(name: "tor-control", run: checkTorControl, seeds: torControlSeeds),
        Harness(name: "ssh-agent", run: checkAgentRequests, seeds: agentRequestSeeds),
        Harness(name: "card", run: checkCard, seeds: cardSeeds),
        Harness(name: "gpg-options", run: checkGnuPGOptions, seeds: gnuPGOptionSeeds),
        Harness(name: "proofs", run: checkProofs, seeds: proofSeeds),
        Harness(name: "invites", run: checkInvite, seeds: inviteSeeds),
        Harness(name: "chat-frames", run: checkChatFrame, seeds: chatFrameSeeds),
        Harness(name: "room-frames", run: checkRoomFrame, seeds: roomFrameSeeds),
        Harness(name: "conversations", run: checkConversation, seeds: conversationSeeds),
    ]

    package var description: String { name }
}
