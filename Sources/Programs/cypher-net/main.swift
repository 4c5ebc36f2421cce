import Commands
import Networking

Cypher.main(network: .sockets)
