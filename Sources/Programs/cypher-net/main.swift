import Commands

Cypher.main(network: SystemNetwork())
