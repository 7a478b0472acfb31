from fuzzyforge.cli.main import main

raise SystemExit(main())
