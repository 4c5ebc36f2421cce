import Glibc

/// A library that is loaded when it is first needed, so that other commands start no slower. It stays loaded.
package struct SharedLibrary {
    /// The library is not installed, or lacks a function.
    package struct Missing: Error {}

    private let handle: UnsafeMutableRawPointer

    package init(_ name: String) throws(Missing) {
        guard let handle = dlopen(name, RTLD_NOW) else { throw Missing() }
        self.handle = handle
    }

    /// `Function` must be the C function's own type.
    package func function<Function>(_ name: String) throws(Missing) -> Function {
        guard let symbol = dlsym(handle, name) else { throw Missing() }
        return unsafeBitCast(symbol, to: Function.self)
    }
}
