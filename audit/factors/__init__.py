"""Second factors: what a person holds, besides a password or an account at the provider.

allauth stores them and does the arithmetic. None of its pages is routed, since they know nothing
of the chain, and it counts used codes and wrong guesses in a cache that processes do not share.
"""
