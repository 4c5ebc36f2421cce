// swift-tools-version: 6.2

import PackageDescription

/// The folders of Sources, from the top down. A target imports only from its own layer and from those below.
enum Layer: String {
    case programs = "Programs"
    case subcommands = "Subcommands"
    case workflows = "Workflows"
    case protection = "Protection"
    case protocols = "Protocols"
    case base = "Base"
}

func library(_ name: String, in layer: Layer, on dependencies: [Target.Dependency]) -> Target {
    .target(
        name: name, dependencies: dependencies, path: "Sources/\(layer.rawValue)/\(name)",
        swiftSettings: [.treatAllWarnings(as: .error)])
}

func program(_ name: String, on dependencies: [Target.Dependency]) -> Target {
    .executableTarget(
        name: name, dependencies: dependencies + ["CAllocator"], path: "Sources/\(Layer.programs.rawValue)/\(name)",
        swiftSettings: [.treatAllWarnings(as: .error)])
}

/// C code of this project.
func clang(_ name: String) -> Target {
    .target(name: name, path: "Sources/\(Layer.base.rawValue)/\(name)")
}

/// A C library of the system, seen through a module map.
func system(_ name: String) -> Target {
    .systemLibrary(name: name, path: "Sources/\(Layer.base.rawValue)/System/\(name)")
}

func tests(of layer: String, with others: [Target.Dependency] = []) -> Target {
    .testTarget(name: "\(layer)Tests", dependencies: [.target(name: layer), "TestSupport"] + others)
}

let package: Package = Package(
    name: "cypher",
    targets: [
        system("CArgon2"),
        system("CCompression"),
        system("CISAL"),
        system("CCurl"),
        system("CCurlURL"),
        system("CGcrypt"),
        system("CLinux"),
        system("CMicroHTTPD"),
        system("CNettle"),
        system("CQRencode"),
        system("CSockets"),
        system("CSodium"),
        system("CSQLite"),
        system("CSSL"),
        system("CTSS2"),
        system("CWslay"),

        clang("CAllocator"),
        clang("CArguments"),
        clang("CBase64"),

        library(
            "Primitives", in: .base,
            on: ["CArgon2", "CBase64", "CCompression", "CGcrypt", "CISAL", "CNettle", "CSodium"]),
        library("StrictJSON", in: .base, on: ["Primitives"]),
        library("Platform", in: .base, on: ["CArguments", "CCurlURL", "CLinux", "Primitives"]),
        library(
            "Networking", in: .base,
            on: ["CCurl", "CMicroHTTPD", "CSSL", "CSockets", "CWslay", "Platform", "Primitives", "StrictJSON"]),

        library("OpenPGP", in: .protocols, on: ["Primitives"]),
        library("OpenPGPCard", in: .protocols, on: ["Primitives"]),
        library("Messaging", in: .protocols, on: ["Primitives"]),
        library("SSH", in: .protocols, on: ["Primitives"]),
        library("Transparency", in: .protocols, on: ["Primitives"]),

        library("Store", in: .protection, on: ["CSQLite", "Platform", "Primitives"]),
        library("Sealing", in: .protection, on: ["Platform", "Primitives", "Store"]),

        library("Profiles", in: .workflows, on: ["OpenPGP", "Primitives"]),
        library(
            "Keyring", in: .workflows,
            on: ["OpenPGP", "OpenPGPCard", "Platform", "Primitives", "Profiles", "SSH", "Sealing", "Store"]),
        library("Vault", in: .workflows, on: ["Platform", "Primitives", "Sealing"]),
        library(
            "Discovery", in: .workflows,
            on: ["Keyring", "OpenPGP", "Platform", "Primitives", "Sealing", "Transparency"]),
        library(
            "KeyLog", in: .workflows, on: ["OpenPGP", "Platform", "Primitives", "Sealing", "Store", "Transparency"]),
        library(
            "Backup", in: .workflows,
            on: ["Discovery", "Keyring", "OpenPGP", "Platform", "Primitives", "Profiles", "Sealing", "Vault"]),
        library(
            "SelfTest", in: .workflows,
            on: ["Keyring", "OpenPGP", "Platform", "Primitives", "Profiles", "Sealing", "Store"]),

        library("Terminal", in: .subcommands, on: ["CQRencode", "Platform", "Primitives"]),
        library(
            "CommandSupport", in: .subcommands,
            on: ["OpenPGP", "OpenPGPCard", "Platform", "Primitives", "Profiles", "Terminal"]),
        library(
            "SOP", in: .subcommands,
            on: ["CommandSupport", "OpenPGP", "Platform", "Primitives", "Profiles", "Terminal"]),
        library(
            "GnuPG", in: .subcommands,
            on: [
                "CommandSupport", "Discovery", "Keyring", "OpenPGP", "OpenPGPCard", "Platform", "Primitives",
                "Profiles",
                "Sealing", "Terminal",
            ]),
        library(
            "Commands", in: .subcommands,
            on: [
                "Backup", "CommandSupport", "Discovery", "GnuPG", "KeyLog", "Keyring", "Messaging", "OpenPGP",
                "OpenPGPCard", "Platform", "Primitives", "Profiles", "SOP", "SSH", "Sealing", "SelfTest", "Store",
                "Terminal", "Transparency", "Vault",
            ]),
        library(
            "Conversations", in: .subcommands,
            on: [
                "CommandSupport", "Commands", "Messaging", "Networking", "Platform", "Primitives", "StrictJSON",
                "Terminal",
            ]),

        program("cypher", on: ["Commands"]),
        program(
            "cypher-net",
            on: [
                "CommandSupport", "Commands", "Conversations", "KeyLog", "Networking", "Platform", "Primitives",
                "SSH", "StrictJSON", "Terminal", "Transparency",
            ]),
        program("cypher-tpm", on: ["CTSS2", "Platform", "Primitives", "Sealing"]),

        .target(
            name: "TestSupport", dependencies: ["Platform", "Primitives", "Transparency"], path: "Tests/TestSupport"),
        .target(
            name: "Simulation", dependencies: ["Messaging", "StrictJSON", "TestSupport"], path: "Tests/Simulation"),

        tests(of: "Primitives"),
        tests(of: "OpenPGP", with: ["Platform"]),
        tests(of: "OpenPGPCard"),
        tests(of: "Messaging", with: ["Simulation"]),
        tests(of: "SSH"),
        tests(of: "Transparency", with: ["StrictJSON"]),
        tests(of: "Platform"),
        tests(of: "Terminal"),
        tests(of: "Conversations", with: ["Messaging", "Networking", "Simulation", "Terminal"]),
        tests(of: "Store"),
        tests(of: "Sealing", with: ["CSQLite", "Store"]),
        .testTarget(
            name: "WorkflowTests",
            dependencies: [
                "Backup", "Discovery", "KeyLog", "Keyring", "Profiles", "SelfTest", "StrictJSON", "TestSupport",
                "Vault",
            ]),
        .testTarget(name: "CommandTests", dependencies: ["Commands", "Terminal", "TestSupport"]),

        .target(
            name: "Harnesses",
            dependencies: [
                "Backup", "CCompression", "CommandSupport", "GnuPG", "Messaging", "OpenPGP", "OpenPGPCard", "SSH",
                "Simulation",
                "StrictJSON", "TestSupport", "Transparency", "Vault",
            ],
            path: "Tests/Fuzz/Harnesses"),
        .executableTarget(name: "fuzzer", dependencies: ["Harnesses"], path: "Tests/Fuzz/Fuzzer"),
        .testTarget(name: "FuzzTests", dependencies: ["Harnesses"], path: "Tests/Fuzz/Tests"),
    ]
)

// `make test-threads` names the test targets that it needs, so that the sanitizer's build compiles no others.
if let wanted = Context.environment["CYPHER_TEST_TARGETS"]?.split(separator: " ") {
    package.targets.removeAll { $0.isTest && !wanted.contains($0.name[...]) }
}
