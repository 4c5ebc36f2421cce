// swift-tools-version: 6.2

import PackageDescription

/// A C library, seen through the module map in `Sources/System`.
func system(_ name: String) -> Target {
    .systemLibrary(name: name, path: "Sources/System/\(name)")
}

/// A layer of the product. docs/architecture.md says which way imports may point.
func layer(_ name: String, on dependencies: [Target.Dependency]) -> Target {
    .target(name: name, dependencies: dependencies, swiftSettings: [.treatAllWarnings(as: .error)])
}

func program(_ name: String, on dependencies: [Target.Dependency]) -> Target {
    .executableTarget(
        name: name, dependencies: dependencies + ["CAllocator"], swiftSettings: [.treatAllWarnings(as: .error)])
}

func tests(of layer: String, with others: [Target.Dependency] = []) -> Target {
    .testTarget(name: "\(layer)Tests", dependencies: [.target(name: layer), "TestSupport"] + others)
}

let package: Package = Package(
    name: "cypher",
    targets: [
        system("CArgon2"),
        system("CCompression"),
        system("CCurl"),
        system("CGcrypt"),
        system("CLinux"),
        system("CMicroHTTPD"),
        system("CNettle"),
        system("CQRencode"),
        system("CSockets"),
        system("CSodium"),
        system("CSQLite"),
        system("CTSS2"),
        system("CWslay"),

        .target(name: "CAllocator"),
        .target(name: "CArguments"),
        .target(name: "CBase64"),

        layer("Primitives", on: ["CArgon2", "CBase64", "CCompression", "CGcrypt", "CNettle", "CSodium"]),

        layer("OpenPGP", on: ["Primitives"]),
        layer("Messaging", on: ["Primitives"]),
        layer("Transparency", on: ["Primitives"]),

        layer("Platform", on: ["CArguments", "CLinux", "Primitives"]),

        layer("Terminal", on: ["CQRencode", "Platform", "Primitives"]),

        layer("Store", on: ["CSQLite", "Platform", "Primitives"]),
        layer("Sealing", on: ["Platform", "Primitives", "Store"]),

        layer("Keyring", on: ["OpenPGP", "Platform", "Primitives", "Sealing", "Store", "Transparency"]),

        layer(
            "Commands",
            on: [
                "Keyring", "Messaging", "OpenPGP", "Platform", "Primitives", "Sealing", "Store", "Terminal",
                "Transparency",
            ]),
        program("cypher", on: ["Commands"]),

        layer(
            "Networking",
            on: [
                "CCurl", "CMicroHTTPD", "CSockets", "CWslay", "Commands", "Keyring", "Messaging", "Platform",
                "Primitives", "Terminal",
            ]),
        program("cypher-net", on: ["Commands", "Networking"]),
        program("cypher-tpm", on: ["CTSS2", "Platform", "Primitives", "Sealing"]),

        .target(name: "TestSupport", dependencies: ["Platform", "Primitives"], path: "Tests/TestSupport"),
        .target(name: "Simulation", dependencies: ["Messaging", "TestSupport"], path: "Tests/Simulation"),

        tests(of: "Primitives"),
        tests(of: "OpenPGP", with: ["Platform"]),
        tests(of: "Messaging", with: ["Simulation", "Terminal"]),
        tests(of: "Transparency"),
        tests(of: "Platform"),
        tests(of: "Terminal"),
        tests(of: "Store"),
        tests(of: "Sealing", with: ["CSQLite", "Store"]),
        tests(of: "Keyring", with: ["OpenPGP", "Platform", "Sealing"]),
        .testTarget(
            name: "CommandTests", dependencies: ["Commands", "OpenPGP", "Platform", "Terminal", "TestSupport"]),

        .target(
            name: "Harnesses",
            dependencies: ["Keyring", "Messaging", "OpenPGP", "Simulation", "TestSupport", "Transparency"],
            path: "Tests/Fuzz/Harnesses"),
        .executableTarget(name: "fuzzer", dependencies: ["Harnesses"], path: "Tests/Fuzz/Fuzzer"),
        .testTarget(name: "FuzzTests", dependencies: ["Harnesses"], path: "Tests/Fuzz/Tests"),
    ]
)
