"""Measure another revision or copy of a project, to compare with this one."""
