"""Derives the tables of a calibration folder from data. docs/calibration.md explains each method."""
