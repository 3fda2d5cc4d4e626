import sys

# Container images often set PYTHONDONTWRITEBYTECODE, and then each run would compile every module.
sys.dont_write_bytecode = False
