from basketwatch_stream.cli import main

main()
