from tarjuma.cli import main

main()
