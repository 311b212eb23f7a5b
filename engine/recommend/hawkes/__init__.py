"""The interest-aware Hawkes process of Yamada, Harakawa and Iwahashi.

The intensity of song i for user u at time t, over the last three plays h, is

    β_long · (u · v_i) + β_short · Σ_h (v_h · v_i) · (exp(γ·M) − 1) · exp(−δ_u · (t − t_h))

where M is an interest level. Without the factor in M it is the older MHPE-a.
"""
