"""Synthesis rules, checked on libclang without the vendor's tool."""
