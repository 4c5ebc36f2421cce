import Commands

Cypher.main()
