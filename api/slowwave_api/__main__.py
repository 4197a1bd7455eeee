from slowwave_api.cli import main

main()
