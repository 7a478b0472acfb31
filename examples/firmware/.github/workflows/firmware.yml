name: firmware
on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify-and-build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the tools
        env:
          # A repository variable: the git URL or the wheel of the fuzzyforge release that you use.
          FUZZYFORGE_SOURCE: ${{ vars.FUZZYFORGE_SOURCE }}
        run: |
          sudo apt-get update && sudo apt-get install -y gcc-avr avr-libc
          pip install "${FUZZYFORGE_SOURCE:?set this repository variable}"
      - name: Check that the committed C equals the controller
        run: make verify
      - name: Build the firmware
        run: make firmware.elf
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: results
          path: |
            verify.xml
            firmware.elf
