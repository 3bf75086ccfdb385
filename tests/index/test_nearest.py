import pytest

from memtool import MemtoolError, Store


def refusal(action, ref):
    with pytest.raises(MemtoolError) as raised:
        action(ref)
    return str(raised.value)


def test_a_mistyped_ref_suggests_the_nearest(store):
    retry = store.add("Payment callbacks retry three times.")
    chinese = store.add("支付回调失败后重试三次。")
    other = store.add("Deploys happen on Tuesdays.")
    short = retry.short_id
    for ref in ("payment-calbacks", "Retry callbacks", f"{short[:3]}z{short[4:]}", short[1:]):
        said = refusal(store.show, ref)
        assert f"{short}  Payment callbacks" in said
        assert other.short_id not in said
    assert chinese.short_id in refusal(store.show, "回调重试")
    for action in (store.archive, store.history, store.restore, store.forget):
        assert short in refusal(action, "payment")
    assert "nearest" not in refusal(store.show, "kubernetes")


def test_only_what_the_reader_sees_is_suggested(store):
    Store.open(user="ann").add("Payment keys are with Ann.")
    store.add("Payment in the clinic is by card.", project="clinic")
    Store.open(session="one").add("Payment tests are off for now.", session_only=True)
    for action in (store.show, store.archive):
        assert "nearest" not in refusal(action, "payment")
