import Primitives
import Testing

@testable import Keyring
@testable import SelfTest

@Suite struct SelfTestTests {
    @Test func aWrongAnswerOrAnErrorIsAProblem() throws {
        #expect(try SelfTest.answer("right", "0102") { [1, 2] as [UInt8] }.problem() == nil)
        #expect(try SelfTest.answer("wrong", "0102") { [1, 3] as [UInt8] }.problem() == "the result is wrong")
        #expect(try SelfTest.answer("error", "") { () -> [UInt8] in throw CryptoError.invalidKey }.problem() != nil)
    }
}
