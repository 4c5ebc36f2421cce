import Terminal
import Testing

@Suite struct CompletionTests {
    private func complete(_ line: String) -> Completion { Sample.root.complete(line) { _, _ in [] } }

    @Test(arguments: [
        ("tool ", ["encrypt", "store"]), ("tool s", ["store"]), ("tool --home x store ", ["mode"]),
        ("tool store mode ", ["standard", "high"]), ("tool store mode 'h", ["high"]), ("tool seal --s", ["--sign"]),
        ("tool encrypt file --h", ["--home", "--help"]), ("tool encrypt -r ", []), ("tool nonsense ", []),
        ("tool store mode high ", ["--home", "--help"]), ("tool --unknown st", ["store"]),
    ])
    func offersWords(line: String, expected: [String]) {
        guard case .words(let candidates) = complete(line).offer else { return #expect(Bool(false), "no words") }
        #expect(candidates.map(\.word) == expected)
    }

    @Test(arguments: [
        ("tool encrypt ", ""), ("tool encrypt -sao a", "a"), ("tool encrypt --output=a\\ b", "a b"),
        ("tool encrypt -- --s", "--s"), ("tool encrypt -rann \"x y", "x y"),
    ])
    func leavesFilesToTheShell(line: String, typed: String) {
        #expect(complete(line).lines == ["files", DisplayText(typed)])
    }

    @Test func asksForKeysWithTheOptionsSoFar() {
        let command = Command<Void>(
            name: "tool", summary: "", operands: [.many("KEY", kind: .key, help: "")], options: [Sample.home])
        let completion = command.complete("tool --home='my home' bob a") { typed, options in
            [.init(typed + "nn", options["home"] ?? ""), .init("cat", "\u{1B}")]
        }
        #expect(completion.lines == ["words", "a", "ann\tmy home"])
    }

    @Test func aManualPageHasEveryCommandBelowAndNothingThatRoffWouldObey() throws {
        let store = ManualPage(try Sample.root.route(to: ["store"]), version: "1")
        #expect(store.name == "tool-store" && store.text.contains("tool store mode [OPTIONS] MODE"))
        let odd = Command<Void>(name: "odd", summary: "S", details: ".so x\n\n'a \\fB --é")
        #expect(ManualPage(try odd.route(), version: "1").text.contains("\\&.so x\n.PP\n\\(aqa \\efB \\-\\-\\[u00E9]"))
    }
}
