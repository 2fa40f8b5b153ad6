from shoal._command.main import main

raise SystemExit(main())
