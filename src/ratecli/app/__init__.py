"""What both front ends share: from flags, a config file or keywords to finished work."""
