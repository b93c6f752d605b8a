from noisybench.cli.app import main

main()
