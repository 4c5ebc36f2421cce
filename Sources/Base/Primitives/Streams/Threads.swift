/// How a caller lends threads to code that starts none of its own.
package protocol Threads: Sendable {
    /// How many cores there are to keep busy.
    var cores: Int { get }

    /// A sink that runs `sink` on another thread, behind a short queue. An error there is thrown by a later
    /// `write`, or by `finish`. The caller leaves `sink` alone until `finish` returns.
    func behind(_ sink: any Sink) -> any Sink

    /// A source that reads `source` on another thread, a few blocks ahead. An error there is thrown after the
    /// blocks that came before it. The caller leaves `source` alone until the end or the error has arrived.
    func ahead(_ source: any Source) -> any Source

    /// `items.map(transform)`, spread over the cores. Throws the error of the first item that failed.
    func map<Item: Sendable, Result: Sendable>(
        _ items: [Item], _ transform: @escaping @Sendable (Item) throws -> Result
    ) throws -> [Result]
}

/// Does everything on the calling thread.
package struct SingleThread: Threads {
    package let cores: Int = 1

    package init() {}

    package func behind(_ sink: any Sink) -> any Sink { sink }
    package func ahead(_ source: any Source) -> any Source { source }

    package func map<Item: Sendable, Result: Sendable>(
        _ items: [Item], _ transform: @escaping @Sendable (Item) throws -> Result
    ) throws -> [Result] {
        try items.map(transform)
    }
}
