from tailwise.cli import main

raise SystemExit(main())
