import CArgon2
import Glibc

/// HKDF (RFC 5869), which neither libgcrypt 1.10 nor libsodium 1.0.18 has.
package enum HKDF {
    package static func derive(
        _ algorithm: Hash.Algorithm = .sha256, from secret: some ByteString, salt: some ByteString = [UInt8](),
        info: [UInt8], count: Int
    ) throws -> SecretBytes {
        let rounds: Int = (count + algorithm.digestSize - 1) / algorithm.digestSize
        precondition((1...255).contains(rounds))
        // In FIPS mode libgcrypt refuses a short key. HMAC pads its key with zeros, so this padding changes nothing.
        let padded = SecretBytes(count: max(salt.count, algorithm.digestSize)) { $0.copy(salt) }
        let key: SecretBytes = try Hash(hmac: algorithm, key: padded).update(secret).secretDigest()
        var output: [SecretBytes] = []
        for round in 1...UInt8(rounds) {
            let hash = try Hash(hmac: algorithm, key: key)
            if let previous = output.last { hash.update(previous) }
            output.append(hash.update(info + [round]).secretDigest())
        }
        return SecretBytes(joining: output).prefix(count)
    }
}

extension Hash {
    /// Hashes `input` over and over up to `count` bytes, but at least once: the iterated S2K of RFC 9580, 3.7.1.3.
    package func update(repeating input: SecretBytes, upTo count: Int) -> Hash {
        let run = SecretBytes(joining: Array(repeating: input, count: 1 + 8192 / max(input.count, 1)))
        for remaining in stride(from: max(count, input.count), to: 0, by: -max(run.count, 1)) {
            update(run.prefix(remaining))
        }
        return self
    }
}

/// Argon2id, version 0x13 (RFC 9106), at a given cost.
package struct Argon2id: Sendable, Equatable {
    package let passes: UInt32
    package let lanes: UInt32
    package let memoryKiB: UInt32

    package init(passes: UInt32, lanes: UInt32, memoryKiB: UInt32) {
        self.passes = passes
        self.lanes = lanes
        self.memoryKiB = memoryKiB
    }

    package var memorySize: Int { Int(memoryKiB) << 10 }

    /// Refuses a cost above 75% of `availableMemory` bytes, so that the kernel need not kill a process for memory.
    package func checkFits(availableMemory: Int) throws(CryptoError) {
        guard memorySize <= availableMemory / 4 * 3 else {
            throw .notEnoughMemory(needed: memorySize, available: availableMemory)
        }
    }

    /// Derives a key from `password`. The working memory is wiped and freed before this returns.
    package func derive(
        from password: SecretBytes, salt: [UInt8], count: Int, availableMemory: Int
    ) throws -> SecretBytes {
        try checkFits(availableMemory: availableMemory)
        var context = argon2_context()
        (context.t_cost, context.m_cost, context.lanes) = (passes, memoryKiB, lanes)
        context.threads = UInt32(threadCount())
        context.version = ARGON2_VERSION_13.rawValue
        return try SecretBytes(count: count) { key in
            let status: Int32 = password.withPointer { password in
                salt.withPointer { salt in
                    // With no flags set, the library does not write to its inputs.
                    (context.pwd, context.pwdlen) = (.init(mutating: password.start), UInt32(password.count))
                    (context.salt, context.saltlen) = (.init(mutating: salt.start), UInt32(salt.count))
                    (context.out, context.outlen) = (key.start, UInt32(key.count))
                    return argon2id_ctx(&context)
                }
            }
            guard status == ARGON2_OK.rawValue else {
                throw CryptoError.library("Argon2: " + String(cString: argon2_error_message(status)))
            }
        }
    }

    /// libargon2 crashes if it gets only some of its threads, so threads are used only where there is room for them
    /// with a margin: threads that have just ended still count for a moment, and other processes may start some
    /// meanwhile. The derived key does not depend on the number.
    private func threadCount() -> Int {
        let wanted: Int = min(Int(lanes), 16)
        let margin = 16
        return wanted > 1 && ThreadProbe.canStart(wanted + margin, beside: memorySize) ? wanted : 1
    }
}

/// Tries to start threads, since limits on them come from the user's rlimits, from control groups and from the kernel.
private enum ThreadProbe {
    /// Whether `count` more threads can run at once, and their stacks fit beside `bytes` of other new memory.
    static func canStart(_ count: Int, beside bytes: Int) -> Bool {
        var attributes = pthread_attr_t()
        pthread_attr_init(&attributes)
        defer { pthread_attr_destroy(&attributes) }
        var stackSize = 0
        guard pthread_attr_getstacksize(&attributes, &stackSize) == 0, canMap(bytes + count * stackSize) else {
            return false
        }
        pthread_attr_setstacksize(&attributes, 128 << 10)

        // Each thread waits at the gate until all have been started.
        let gate = Locked(())
        let threads: [pthread_t] = gate.withLock { _ in
            (0..<count).compactMap { _ in start(waitingAt: gate, &attributes) }
        }
        for thread in threads { pthread_join(thread, nil) }
        extendLifetime(gate)
        return threads.count == count
    }

    private static func canMap(_ bytes: Int) -> Bool {
        let room = mmap(nil, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
        return room != MAP_FAILED && munmap(room, bytes) == 0
    }

    private static func start(waitingAt gate: Locked<Void>, _ attributes: inout pthread_attr_t) -> pthread_t? {
        var thread = pthread_t()
        let code: Int32 = pthread_create(
            &thread, &attributes,
            { gate in
                if let gate { Unmanaged<Locked<Void>>.fromOpaque(gate).takeUnretainedValue().withLock { _ in } }
                return nil
            }, Unmanaged.passUnretained(gate).toOpaque())
        return code == 0 ? thread : nil
    }
}
