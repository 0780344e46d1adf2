from ratecli.cli.main import main

main()
