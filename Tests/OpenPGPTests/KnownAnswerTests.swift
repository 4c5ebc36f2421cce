import Primitives
import TestSupport
import Testing

@testable import OpenPGP

/// The test vectors of RFC 9580, appendix A, and of LibrePGP.
@Suite struct KnownAnswerTests {
    static func bytes(_ base64: String) throws -> [UInt8] {
        try IntakeOutcome("-----BEGIN PGP MESSAGE-----\n\n\(base64)\n-----END PGP MESSAGE-----\n").packets[0]
    }

    /// A.4.
    static func sampleKey() throws -> ParsedCertificate {
        let base64 = """
            xUsGY4d/4xsAAAAg+U2nu0jWCmHlZ3BqZYfQMxmZu52JGggkLq2EVD34laMAGXKB
            exK+cH6NX1hs5hNhIB00TrJmosgv3mg1ditlsLfCsQYfGwoAAABCBYJjh3/jAwsJ
            BwUVCg4IDAIWAAKbAwIeCSIhBssYbE8GCaaX5NUt+mxyKwwfHifBilZwj2Ul7Ce6
            2azJBScJAgcCAAAAAK0oIBA+LX0ifsDm185Ecds2v8lwgyU2kCcUmKfvBXbAf6rh
            RYWzuQOwEn7E/aLwIwRaLsdry0+VcallHhSu4RN6HWaEQsiPlR4zxP/TP7mhfVEe
            7XWPxtnMUMtf15OyA51YBMdLBmOHf+MZAAAAIIaTJINn+eUBXbki+PSAld2nhJh/
            LVmFsS+60WyvXkQ1AE1gCk95TUR3XFeibg/u/tVY6a//1q0NWC1X+yui3O24wpsG
            GBsKAAAALAWCY4d/4wKbDCIhBssYbE8GCaaX5NUt+mxyKwwfHifBilZwj2Ul7Ce6
            2azJAAAAAAQBIKbpGG2dWTX8j+VjFM21J0hqWlEg+bdiojWnKfA5AQpWUWtnNwDE
            M0g12vYxoWM8Y81W+bHBw805I8kWVkXU6vFOi+HWvv/ira7ofJu16NnoUkhclkUr
            k0mXubZvyl4GBg==
            """
        return try ParsedCertificate(Packet.all(in: bytes(base64)))
    }

    /// A.1 and A.2. The signature's first MPI has a wrong count of bits.
    @Test func version4Signature() throws {
        let key = try PublicKey(
            Block(Self.bytes("xjMEU/NfCxYJKwYBBAHaRw8BAQdAPwmJlL3ZFu1AUxl5NOSofIBzOhKA1i+AEJkuQ+47JAY=").dropFirst(2)))
        let packet = try Self.bytes(
            """
            iF4EABYIAAYFAlX5X5UACgkQjP3hIZeWWpr2IgD/VvkMypjiECY3vZg/2xbBMd/S
            ftgr9N3lYG4NdWrtM2YBANCcT6EVJ/A44PV/IgHYLy6iyQMyZfps60iehUuuYbQE
            """)
        let signature = try Signature(Block(packet.dropFirst(2)))
        #expect(key.fingerprint.bytes == hex("C959BDBAFA32A2F89A153B678CFDE12197965A9A"))
        #expect(signature.isValid(over: "OpenPGP".bytes, by: key))
        #expect(!signature.isValid(over: "OpenPGQ".bytes, by: key))
    }

    @Test func version6Certificate() throws {
        let recipient = try Self.sampleKey().verified().validated(at: day(0)).recipient()
        #expect(
            recipient.primaryKey.fingerprint.bytes
                == hex("CB186C4F0609A697E4D52DFA6C722B0C1F1E27C18A56708F6525EC27BAD9ACC9"))
        #expect(recipient.keys.map(\.fingerprint.keyID.bytes) == [hex("12C83F1E706F6308")])
        #expect(EncryptionFormat(for: [recipient.preferences]) == .seipdV2(Ciphersuite(.aes256, .ocb)))
    }

    /// A.7.
    @Test func inlineSignedMessage() throws {
        let base64 = """
            xEYGAQobIHZJX1AhiJD39eLuPBgiUU9wUA9VHYblySHkBONKU/usyxhsTwYJppfk
            1S36bHIrDB8eJ8GKVnCPZSXsJ7rZrMkBy0p1AAAAAABXaGF0IHdlIG5lZWQgZnJv
            bSB0aGUgZ3JvY2VyeSBzdG9yZToKCi0gdG9mdQotIHZlZ2V0YWJsZXMKLSBub29k
            bGVzCsKYBgEbCgAAACkFgmOYo2MiIQbLGGxPBgmml+TVLfpscisMHx4nwYpWcI9l
            JewnutmsyQAAAABpNiB2SV9QIYiQ9/Xi7jwYIlFPcFAPVR2G5ckh5ATjSlP7rCfQ
            b7gKqPxbyxbhljGygHQPnqau1eBzrQD5QVplPEDnemrnfmkrpx0GmhCfokxYz9jj
            FtCgazStmsuOXF9SFQE=
            """
        let reading = Reading(try Self.bytes(base64))
        #expect(reading.output.text.hasSuffix("- noodles\n"))
        #expect(try reading.problems(against: [Self.sampleKey().verified()]) == [nil])
    }

    /// A.8.
    @Test func messageToX25519() throws {
        let base64 = """
            wV0GIQYSyD8ecG9jCP4VGkF3Q6HwM3kOk+mXhIjR2zeNqZMIhRmHzxjV8bU/gXzO
            WgBM85PMiVi93AZfJfhK9QmxfdNnZBjeo1VDeVZheQHgaVf7yopqR6W1FT6NOrfS
            aQIHAgZhZBZTW+CwcW1g4FKlbExAf56zaw76/prQoN+bAzxpohup69LA7JW/Vp0l
            yZnuSj3hcFj0DfqLTGgr4/u717J+sPWbtQBfgMfG9AOIwwrUBqsFE9zW+f1zdlYo
            bhF30A+IitsxxA==
            """
        let key = try Self.sampleKey()
        let decrypter = DecryptionKeys(try key.secrets.map { try $0.unlock(with: nil, .inline) }, of: key.fingerprint)
        #expect(try Reading(Self.bytes(base64), with: decrypter).plaintext().text == "Hello, world!")
    }

    /// A.9, in EAX, and A.10, in OCB.
    @Test(arguments: [
        """
        w0AGHgcBCwMIpa5XnR/F2Cv/aSJPkZmTs1Bvo7WaanPP+MXvxfQcV/tU4cImgV14
        KPX5LEVOtl6+AKtZhsaObnxV0mkCBwEGn/kOOzIZZPOkKRPI3MZhkyUBUifvt+rq
        pJ8EwuZ0F11KPSJu1q/LnKmsEiwUcOEcY9TAqyQcapOK1Iv5mlqZuQu6gyXeYQR1
        QCWKt5Wala0FHdqW6xVDHf719eIlXKeCYVRuM5o=
        """,
        """
        wz8GHQcCCwMIVqKY0vXjZFP/z8xcEWZO2520JZDX3EawckG2EsOBLP/76gDyNHsl
        ZBEj+IeuYNT9YU4IN9gZ02zSaQIHAgYgpmH3MfyaMDK1YjMmAn46XY21dI6+/wsM
        WRDQns3WQf+f04VidYA1vEl1TOG/P/+n2tCjuBBPUTPPQqQQCoPu9MobSAGohGv0
        K82nyM6dZeIS8wHLzZj9yt5pSod61CRzI/boVw==
        """,
    ])
    func messageUnderAPassword(base64: String) throws {
        let reading = Reading(try Self.bytes(base64), with: DecryptionKeys(password: "password"))
        #expect(try reading.plaintext().text == "Hello, world!")
    }

    /// draft-koch-librepgp-02, A.3.
    @Test func librePGPMessage() throws {
        let message = hex(
            """
            c33d05070203089f0b7da3e5ea64779099e326e5400a90936cefb4e8eba08c6773716d1f2714540a38fcac529949dac5
            29d3de31e15b4aeb729e330033dbed
            d4490107020e5ed2bc1e470abe8f1d644c7a6c8a567b0f7701196611a154ba9c2574cd056284a8ef68035c623d93cc70
            8a43211bb6eaf2b27f7c18d571bcd83b20add3a08b73af15b9a098
            """)
        #expect(try Reading(message, with: DecryptionKeys(password: "password")).plaintext().text == "Hello, world!\n")
        #expect(
            Reading(message.flipped(at: 100), with: DecryptionKeys(password: "password")).error == .decryptionFailed)
    }
}
