from genohmm.cli.main import main

raise SystemExit(main())
