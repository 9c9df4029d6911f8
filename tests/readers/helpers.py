"""Helpers that several files of tests share."""

TREEBANK = """# newdoc id = d
# sent_id = a
# text = We don't say "we".
1 We we PRON _ Number=Plur|PronType=Int,Rel 4 nsubj _ _
2-3 don't _ _ _ _ _ _ _ _
2 do do AUX _ _ 4 aux _ _
3 n't not PART _ _ 4 advmod _ _
4 say say VERB _ Tense=Pres 0 root _ _
4.1 say say VERB _ _ _ _ 4:conj _
5 " " PUNCT _ _ 6 punct _ SpaceAfter=No
6 we we PRON _ Number=Plur 4 obj _ SpaceAfter=No
7 " " PUNCT _ _ 6 punct _ SpaceAfter=No
8 . . PUNCT _ _ 4 punct _ _

# sent_id = b
1 Parlé parler VERB _ Tense=Past 0 root _ _
2-3 du _ _ _ _ _ _ _ _
2 de de ADP _ _ 4 case _ _
3 le le DET _ _ 4 det _ _
4 # # SYM _ _ 1 obl _ SpaceAfter=No
5 | | PUNCT _ _ 1 punct _ _
"""
TREEBANK = "\n".join(line if line.startswith("#") else line.replace(" ", "\t") for line in TREEBANK.split("\n"))
