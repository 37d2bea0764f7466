from truegain._cli import main

main()
