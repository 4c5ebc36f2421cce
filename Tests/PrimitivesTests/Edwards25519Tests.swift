import Primitives
import TestSupport
import Testing

@Suite struct Edwards25519Tests {
    private static let generator: [UInt8] = [0x58] + [UInt8](repeating: 0x66, count: 31)

    @Test(arguments: [1, 2, 7, 8, 255] as [UInt8])
    func aMemberOfTheSubgroupIsReadBack(factor: UInt8) throws {
        let point = try #require(Edwards25519.Point(generatorTimes: Edwards25519.Scalar(reducing: [factor])))
        #expect(Edwards25519.Point(point.bytes) == point)
    }

    /// Each is the generator plus one of the seven points of order 2, 4 or 8.
    @Test(arguments: [
        "98519eadf35b995233b51b5cd23e9cc5a28b639b5a4af0ec903cb960d81b7819",
        "9bad33f580df7ecc49df5342bac8145d5bedc40f573d1b067f3c4ce449689a15",
        "da99e28ba529cdde35a25fba9059e78ecaee239f99755b9b1aa4f65df00803e2",
        "9599999999999999999999999999999999999999999999999999999999999999",
        "55ae61520ca466adcc4ae4a32dc1633a5d749c64a5b50f136fc3469f27e487e6",
        "5252cc0a7f208133b620acbd4537eba2a4123bf0a8c2e4f980c3b31bb69765ea",
        "13661d745ad63221ca5da0456fa618713511dc60668aa464e55b09a20ff7fc1d",
    ])
    func aPointOfMixedOrderIsRefused(point: String) throws {
        let cleared = try #require(Edwards25519.Point(clearingCofactorOf: hex(point)))
        #expect(cleared == Edwards25519.Point(clearingCofactorOf: Self.generator))
        #expect(Edwards25519.Point(hex(point)) == nil)
    }

    @Test func smallOrderAndBadEncodingsAreRefused() {
        let (identity, offCurve) = ([1] + zeros(31), [2] + zeros(31))
        // From p - 1, which has order 2, through every y that is not reduced.
        let large: [[UInt8]] = (0xEC...0xFF).map { [$0] + allOnes(30) + [0x7F] }
        for bytes in [identity, offCurve, zeros(32), [], Self.generator + [0]] + large {
            #expect(Edwards25519.Point(bytes) == nil)
        }
    }
}
