# The environment of `mlflow run`. A test keeps the pip list equal to what pyproject.toml requires, with PostgreSQL.
# MLflow alone is held to one minor version, since a newer one would migrate the caller's database.
name: tailwise
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - mlflow>=3.18,<3.19
      - optuna>=4.1
      - optuna-dashboard>=0.17
      - sqlalchemy>=2.0.30
      - numpy>=2.0
      - pandas>=2.2.2
      - pyarrow>=17
      - scipy>=1.13
      - scikit-learn>=1.7
      - skops>=0.13
      - lightgbm>=4.6
      - xgboost-cpu>=3.1; sys_platform != 'darwin'
      - xgboost>=3.1; sys_platform == 'darwin'
      - catboost>=1.2.8
      - python-calamine>=0.12
      - charset-normalizer>=3.4
      - pyyaml>=6
      - cloudpickle>=3
      - joblib>=1.4
      - psutil>=6
      - threadpoolctl>=3.5
      - tqdm>=4.66
      - matplotlib>=3.8.4
      - jinja2>=3.1
      - psycopg[binary]>=3.2
