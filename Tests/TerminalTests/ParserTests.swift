import Primitives
import Terminal
import TestSupport
import Testing

@Suite struct ParserTests {
    @Test(arguments: [
        "-s -r ann --recipient bob", "-srann --to=bob", "-asr ann -rbob", "--recipient=ann --sign -r bob",
    ])
    func everySpellingMeansTheSame(options: String) throws {
        let arguments = try Sample.parse("encrypt notes \(options)").arguments
        #expect(arguments.values(Sample.recipient) == ["ann", "bob"])
        #expect(arguments.has(Sample.sign) && !arguments.has(Sample.output))
        #expect(arguments.value(Sample.file) == "notes")
    }

    @Test func dashesCanBeData() throws {
        #expect(try Sample.parse("encrypt -").arguments.value(Sample.file) == "-")
        #expect(try Sample.parse("encrypt -- --help").arguments.value(Sample.file) == "--help")
        #expect(try Sample.parse("encrypt -o -").arguments.value(Sample.output) == "-")
        #expect(try Sample.parse("encrypt --output=--sign=1").arguments.value(Sample.output) == "--sign=1")
        #expect(try Sample.parse("encrypt --output=\u{301}").arguments.value(Sample.output) == "\u{301}")
    }

    @Test(arguments: ["--home h store mode high", "store --home h mode high", "store mode high --home=h"])
    func globalOptionsGoAnywhere(line: String) throws {
        let arguments = try Sample.parse(line).arguments
        #expect(arguments.value(Sample.home) == "h")
        #expect(try arguments.choice(Sample.mode) == Sample.Mode.high)
    }

    @Test func aListLeavesRoomForTheOperandAfterIt() throws {
        let arguments = try Sample.parse("copy a b c").arguments
        #expect(arguments.values(Sample.sources) == ["a", "b"])
        #expect(try arguments.required(Sample.target) == "c")
    }

    @Test func anAliasRunsTheCommand() throws {
        let log = Locked<[String]>([])
        try Sample.parse("seal").run(log)
        #expect(log.withLock { $0 } == ["tool", "encrypt"])
    }

    @Test(arguments: [("-h", 1), ("store --help", 2), ("store mode -h", 3), ("encrypt -sh --nonsense", 2)])
    func helpNeedsNothingElse(line: String, depth: Int) throws {
        let invocation = try Sample.parse(line)
        #expect(invocation.wantsHelp && invocation.route.path.count == depth)
    }

    @Test(arguments: [
        ("ecnrypt", UsageError.Reason.unknownCommand("ecnrypt", suggestion: "encrypt")),
        ("enc", .unknownCommand("enc", suggestion: "encrypt")),
        ("cpy", .unknownCommand("cpy", suggestion: nil)),
        ("encrypt --ouptut=secret", .unknownOption("--ouptut", suggestion: "--output")),
        ("encrypt -output x", .unknownOption("-output", suggestion: "--output")),
        ("encrypt -sx", .unknownOption("-x", suggestion: nil)),
        ("store", .missingCommand(choices: ["mode"])),
        ("copy a", .missingArgument("TARGET")),
        ("encrypt -o", .missingArgument("a value for --output")),
        ("encrypt -o --sign", .missingArgument("a value for --output")),
        ("encrypt a b", .unexpectedOperand("b")),
        ("encrypt --sign=no", .unexpectedValue(option: "--sign")),
        ("encrypt -o a -o b", .repeatedOption("--output")),
        ("store mode low", .badValue("low", for: "MODE", expected: "standard or high")),
    ])
    func mistakesAreToldApart(line: String, reason: UsageError.Reason) {
        #expect(#expect(throws: UsageError.self) { try Sample.parse(line) }?.reason == reason)
    }

    @Test func errorsNameTheCommandAndEscapeWhatWasTyped() throws {
        let error = #expect(throws: UsageError.self) { try Sample.parse("store \u{1B}[2J") }
        #expect(error?.path == ["tool", "store"])
        #expect(error?.description == #"unknown command '\u{1B}[2J'"#)

        let arguments = try Sample.parse("encrypt -sa").arguments
        #expect(try arguments.exclusive(Sample.output, Sample.sign) == Sample.sign)
        let clash = #expect(throws: UsageError.self) { try arguments.exclusive(Sample.sign, Sample.armor) }
        #expect(clash?.description == "--sign and --armor cannot be used together")
    }

    @Test func anyLineParsesOrIsAUsageError() {
        var random = SeededRandom(seed: 3)
        let pieces = ["-", "--", "=", " ", " ", "o", "r", "s", "home", "encrypt ", "copy ", "\u{301}", "\r\n", "名"]
        for _ in 0..<1000 {
            let line = (0..<6).compactMap { _ in pieces.randomElement(using: &random) }.joined()
            do { _ = try Sample.parse(line) } catch { #expect("\(error)" == DisplayText("\(error)").string) }
        }
    }

    @Test func quantities() {
        #expect(
            ["90s", "15m", "2h", "1d", "2w", "3y"].map(Quantity.seconds) == [
                90, 900, 7200, 86400, 1_209_600, 94_608_000,
            ])
        #expect(["7", "7B", "2k", "3MiB", "1GB", "1T"].map(Quantity.bytes) == [7, 7, 2048, 3 << 20, 1 << 30, 1 << 40])
        #expect(
            ["", "5", "s", "-1s", "+1s", "1.5h", "1M", "٣s", "999999999999999y"].compactMap(Quantity.seconds) == [])
        #expect(["", "K", "-1", "1X", "1KK", "8388608T", "99999999999999999999"].compactMap(Quantity.bytes) == [])
    }
}
