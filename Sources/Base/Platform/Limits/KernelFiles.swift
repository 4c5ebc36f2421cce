import Primitives

/// Reads a small text file of `/proc` or `/sys`. Nil if it is not there.
typealias KernelFiles = (_ path: String) -> String?

/// The running kernel's files.
func kernelFile(_ path: String) -> String? {
    var count: Int = 0
    guard let file = try? File(path: path),
        let bytes = try? [UInt8](count: 16 << 10, filling: { count = try file.fill($0) })
    else { return nil }
    return String(decoding: bytes.prefix(count), as: UTF8.self)
}

extension String {
    /// The number on the line that starts with the word `key`.
    func number(after key: String) -> Int? {
        guard let line = utf8.split(separator: 10).first(where: { $0.starts(with: key.utf8) && $0.word(0) == key })
        else { return nil }
        return line.word(1).flatMap { Int($0) }.flatMap { $0 >= 0 ? $0 : nil }
    }
}

extension Substring.UTF8View {
    fileprivate func word(_ index: Int) -> String? {
        split { $0 <= 32 }.dropFirst(index).first.map { String(decoding: $0, as: UTF8.self) }
    }
}
