from harweb.cli import main

main(prog_name="harweb")
