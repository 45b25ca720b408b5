from order_taker.cli import main

main()
