import Primitives

/// Computed with Python's `cryptography` for the secret key whose `fieldSize` bytes count up from zero.
struct WeierstrassVector {
    let curve: WeierstrassCurve
    let publicKey: String
    /// With the secret key whose bytes count up from one.
    let sharedSecret: String
    /// r, then s, over the SHA-384 of "abc", with the nonce of RFC 6979.
    let signature: String

    static let all = [
        WeierstrassVector(
            curve: .p256,
            publicKey: """
                047a593180860c4037c83c12749845c8ee1424dd297fadcb895e358255d2c7d2b2a8ca25580f2626fe579062ff1b99ff
                91c24a0da06fb32b5be20148c9249f5650
                """, sharedSecret: "6008588be30da75030abeafd87726e72338ad09ec2bf5decf3c1f02a4c7466eb",
            signature: """
                5c861b0d25e60603c5b73e6e124202dbef77d3193d45bf28d6d1a9411ab672f9
                22776f41d112b08418dfecb5ebaf4ea9fbcfa287d110d365eab4afa0aa636ff7
                """),
        WeierstrassVector(
            curve: .p384,
            publicKey: """
                04e62a3a94e407b16bff82947b56a30380269da64a130371cb641501d9b90b226a93d2e8c059b26530f025bd8d83d556
                13cc96e994d700581e2d9785cb2974e5e0a0937e71f09c7b51178b40cadb28e1444e387b9c2b967add040b087157c398
                36
                """,
            sharedSecret:
                "edbf4daf069a29dfd2d9c4f5c19d1b14b4a6840356f48a2a1e79827dbd96252f78669d7f9ec11c030ce741f77dcc0fe1",
            signature: """
                a0162749261ce7253812628663af86b178c0764ab221edcc6a5b58d7a4eb6dd6edf5a2e4e1a4fccaa47ffcd67f19e545
                cb39767efdc1ffaa1caea967c3a0a63f7ce8317a32b050373302a15e18a43bdf4667d9c2c750b7cf2747bab7617731e0
                """),
        WeierstrassVector(
            curve: .p521,
            publicKey: """
                040126f7e6a6df7087c94b0c1b0b194a85669ee810fda2eae12ca64160ded6b26c46475ebedcceae4011da8edd5c6394
                e0b0bd4209a15227f2574656256854a7eb6e4601b9a248cd4017ddd4c2f6cc27cf0a307a1838ee9237913d8a501760b7
                a638c9573b9a0a08ced30befa7a3c0938bbaaa770a7bc37dd175957cb3a45ebde3c9826eeb
                """,
            sharedSecret: """
                00ba9051b2ab8b809bb3c8928605ef6d21b6a0d511493a8ed1c54d2a66232d56103dd3681d3c04db38ec7541e76bf9f6
                dc316dba89a5990ba830892b06036a4610f7
                """,
            signature: """
                01fe838da1aefd6be430df7e6509d9f10c774fba16b66af8706850140b1288ad311c6953dd15a9bdd3b0c0cd717270b9
                d039fd1a3d8b969ca4962ca714b787de759c003d161e2e68acfeb60b6929b2fceb0d3dbd9937fed5b9a99cd6bcfd3bb7
                a8d8cd4c9f8019b65346d98398ce973293acbbedba360fd1dace0969007f021133331c88
                """),
        WeierstrassVector(
            curve: .brainpoolP256,
            publicKey: """
                043b09ed7dfa50a4a60a1af92a7ffc4c76f11b2774f923e26766113b58403bb45fa2657189039da45c17223ffc51531d
                9c222fd7d1786ce3b3586faefc1f7db596
                """, sharedSecret: "65a7c181dcbe742a1d28d9cc51d256096070d297cde4222d1678d1dde73a05db",
            signature: """
                7761dc5dd99c1b5043d759b6a055c65b15a017e5e9f8c55776da8d551418df58
                4c2692857de9048dbff06eb44ef190adfdd80a75e4f3b6818a51aa9c83e128b7
                """),
        WeierstrassVector(
            curve: .brainpoolP384,
            publicKey: """
                045b5509733631e1b2d93ccdbcd0677acdb3aa90e438457fb276f15eb52e6988d4f4a572f9e7d38950eca524c58c107d
                19769537a28bcdafdc914fe0070bf9a050edfac3ccc5306d37aedbc4fd9a6311f330edaf92bb5ffe7db1ed3e078f109b
                eb
                """,
            sharedSecret:
                "83d56dea326de1fb60891a92e605d431260ae12325e5e9b417dea23c528008ec1bfe27df411527e3fa3d6e75b9389c4d",
            signature: """
                429c6b30743bcb7bd323a7775353df4651adaaa51c4b375b003a3efd0ff1c200b4b56866822fb624f87b0b0b29f5bbe2
                8922ff70df1813612652f1a316d58af747d6d33081cdf5d435b0df4732915eefa8660739eaa065f269b4fab9297daad7
                """),
        WeierstrassVector(
            curve: .brainpoolP512,
            publicKey: """
                040146bdfa019599a018a837cf85806f79998ea82f1c6887407272f0801dcc4ce4b486db56973cb1773cc82bc6bc3023
                26217c2305a103667072fdd582c8693b921543709faf897cd87ac1bd7717e30bd6aa5253ada88725bbe5a077a44a95da
                df143d5fd2f64523cb840c2401c75691e9faeee887738a2b3f648b21853d698506
                """,
            sharedSecret: """
                666be8fb85a752f1e9397045d2378ae6001547d38001a6ecad8d24d4aeb14356
                c46ce546b0b0b9104dde4fcb642dc987c06ef830e0d499f4dd4df388dde39a39
                """,
            signature: """
                878913c75cf22c9ccd705d7a01524e1cd32961850656f162cf77366370a2209fb1cad61ad5490f64c83ff87ba7fa1ef6
                264de536ec2befc01f2a17a6f45b77e873bb3feabc7de27c419008dd680918ea9779f2e0ccd5fa71af58b0f9d234b8d7
                5c49ceffcc7447d9885c83d82cdf3a2647450ea660cbd80972d0711ef5b3208d
                """),
        WeierstrassVector(
            curve: .secp256k1,
            publicKey: """
                046d6caac248af96f6afa7f904f550253a0f3ef3f5aa2fe6838a95b216691468e2487e6222a6664e079c8edf7518defd
                562dbeda1e7593dfd7f0be285880a24dab
                """, sharedSecret: "0b4cfc711bca0b9bd6638fc956d843a3421dd8f2e3cbfd8c3cd0aaccfca2aa44",
            signature: """
                e0a4056c33d00ee723d71daecbcd8ec2958668100d94c1d36b16a7885ab611ef
                de618991ed4eb2ebda98eb4203dc72405ff63cd28a445af66430d7ec0b8041b9
                """),
    ]
}
