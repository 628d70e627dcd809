"""Runs the tests, setting up whatever is missing. Arguments are passed on to pytest."""

import os
import sys

import bootstrap

bootstrap.prepare_environment("dev")
bootstrap.install_packages([*bootstrap.APP_PACKAGES, *bootstrap.TEST_PACKAGES])
os.chdir(bootstrap.ROOT)
# Many tests wait for a child process, so there are more workers than cores.
workers = min((os.cpu_count() or 1) + 2, 8)
bootstrap.become(bootstrap.program("pytest"), "-q", f"--numprocesses={workers}", "--dist=loadfile", *sys.argv[1:])
