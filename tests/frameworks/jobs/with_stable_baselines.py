import scale
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    env = make_vec_env(
        "CartPole-v1",
        n_envs=2,
        seed=0,
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    model = PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0, device="cpu").learn(64)
    scale.weigh()
    scale.report([each.sum().item() for each in model.policy.parameters()])
    env.close()
