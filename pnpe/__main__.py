from pnpe.cli import main

main()
