"""Starts mcptray from this checkout, setting up whatever is missing. Arguments are passed on to `mcptray`."""

import sys

import bootstrap

bootstrap.prepare_environment()
if not sys.argv[1:]:
    bootstrap.install_packages(bootstrap.APP_PACKAGES)
bootstrap.become(bootstrap.program("mcptray"), *sys.argv[1:])
