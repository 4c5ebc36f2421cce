import Platform
import Testing

@Suite struct WebURLTests {
    @Test func aURLHasItsParts() throws {
        let url = try #require(WebURL("WS://[::1]:80/a/../b?c#d"))
        #expect(url.host == "[::1]" && url.port == 80)
        #expect(WebURL("hkp://a.org")?.port == nil)
    }

    @Test(arguments: ["", "a.org", "http://", "http://a b", "http://a.org:65536", "http://[::1", "http://a.org\0/x"])
    func anythingElseIsNoURL(text: String) { #expect(WebURL(text) == nil) }

    @Test func aMessageNamesTheHostWithoutTheUser() {
        #expect(WebURL.host(of: "https://ann:secret@a.org:8/x@y") == "a.org:8")
        #expect(WebURL.host(of: "https://a.org?x") == "a.org")
    }

    @Test func onlyUnreservedCharactersStayUnescaped() {
        #expect(WebURL.escaping("aZ9-._~ /\0Ü%") == "aZ9-._~%20%2F%00%C3%9C%25" && WebURL.escaping("") == "")
    }

    @Test func aBaseKeepsItsSpelling() throws {
        let base = try #require(WebURL.Base("HTTP://127.1:080//a/../B/", schemes: ["https", "http"]))
        #expect(base.scheme == "http" && base.authority == "127.1:080" && base.path == "/a/../B")
    }

    @Test(arguments: ["a.org", "https://a", "http:/a", "http://", "http:///a", "http://u@a", "http://a#", "http://ü"])
    func anythingElseIsNoBase(text: String) { #expect(WebURL.Base(text, schemes: ["http"]) == nil) }
}
